SELECT * FROM customers ORDER BY id
SELECT * FROM sales.orders ORDER BY id
SELECT * FROM sales."Order Lines" ORDER BY 1, 2
SELECT * FROM log ORDER BY n
SELECT * FROM sales.spending ORDER BY id
SELECT * FROM best ORDER BY place, name
SELECT description FROM pg_description WHERE objoid >= 16384 OR objoid = 'public'::regnamespace ORDER BY 1
SELECT indexname FROM pg_indexes WHERE schemaname IN ('public', 'sales') ORDER BY 1
INSERT INTO customers (email) VALUES ('new@example.com') RETURNING id, name, tier, active, tags, profile, token IS NULL, joined = now()
INSERT INTO sales.orders (customer) VALUES (1), (2) RETURNING id, invoice, total, placed = current_date, credit
INSERT INTO sales."Order Lines" ("order") VALUES (1) RETURNING *
INSERT INTO log (note) VALUES ('next') RETURNING n, at IS NULL
INSERT INTO unused DEFAULT VALUES RETURNING id
SELECT pg_get_serial_sequence('log', 'n'), lastval()
!INSERT INTO customers (id, email) VALUES (1, 'again@example.com')
!INSERT INTO customers (email) VALUES (NULL)
!INSERT INTO customers (email) VALUES ('nowhere')
!UPDATE customers SET tier = 'tin'
!UPDATE customers SET country = 'nz'
!UPDATE sales.orders SET shipped = placed - 1
!INSERT INTO sales.orders (id, customer) VALUES (1, 1)
!INSERT INTO log (note) VALUES ('')
