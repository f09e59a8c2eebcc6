import { h } from '../lib/dom.js'

/** Makes the whole page take dropped files. @param {(files: File[]) => void} take */
export function acceptDrops(take) {
  const veil = h('div', { class: 'veil' }, h('strong', {}, 'Drop the file to make a table of it'))
  addEventListener('dragenter', (event) => {
    if (event.dataTransfer?.types.includes('Files') && !veil.isConnected) document.body.append(veil)
  })
  veil.addEventListener('dragleave', () => veil.remove())
  addEventListener('drop', (event) => {
    veil.remove()
    if (event.dataTransfer?.files.length) take([...event.dataTransfer.files])
  })
}
