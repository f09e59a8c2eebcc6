// These share one server and one browser, and run in order. The last gives the superuser a password.
import './sql.js'
import './results.js'
import './load.js'
import './live.js'
import './reach.js'
import './users.js'
