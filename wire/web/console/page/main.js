import { showShell } from './shell.js'
import { signIn } from './signin.js'

// Left alone, a browser leaves the page for a file that is dropped on it.
for (const type of ['dragover', 'drop']) {
  addEventListener(type, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes('Files')) event.preventDefault()
  })
}

showShell(await signIn())
