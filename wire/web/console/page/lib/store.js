/** A browser may forbid storage, or have none left. The console then only remembers less. @param {() => Storage} storage */
function store(storage) {
  /** @template T @param {(storage: Storage) => T} use */
  function attempt(use) {
    try {
      return use(storage())
    } catch {
      return null
    }
  }
  return {
    /** @param {string} key */
    get: (key) => attempt((s) => s.getItem(`troupe.${key}`)),
    /** @param {string} key @param {string} value */
    set: (key, value) => void attempt((s) => s.setItem(`troupe.${key}`, value)),
    clear: () => void attempt((s) => Object.keys(s).filter((key) => key.startsWith('troupe.')).forEach((key) => s.removeItem(key))),
  }
}

export const tabStore = store(() => sessionStorage)
export const browserStore = store(() => localStorage)
