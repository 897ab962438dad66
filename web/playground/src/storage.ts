// The visitor's session, in IndexedDB. Every tab of the site shares it.

const [STORE, KEY] = ["sessions", "last"];

export interface Saved {
  snapshot: Uint8Array;
  history: string[];
  /** Tells one save from another. The first release wrote none. */
  revision?: string;
}

let database: Promise<IDBDatabase> | undefined;

function open(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("tellin", 1);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error("storage is not available"));
  });
}

/** Gives what was stored before `change`, which no other tab can come between. */
async function transact(
  change?: (store: IDBObjectStore, found: Saved | undefined) => void,
): Promise<Saved | undefined> {
  const transaction = (await (database ??= open())).transaction(STORE, change ? "readwrite" : "readonly");
  const store = transaction.objectStore(STORE);
  const request = store.get(KEY) as IDBRequest<Saved | undefined>;
  request.onsuccess = () => change?.(store, request.result);
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error ?? new Error("storage is not available"));
  });
}

export const storage = {
  load: () => transact(),
  clear: () => transact((store) => store.delete(KEY)),

  /** Saves only over `base`. If another tab has saved since, it gives that tab's session instead. */
  async save(saved: Saved, base: Saved): Promise<Saved | undefined> {
    const isOfAnother = (found: Saved | undefined) => found !== undefined && found.revision !== base.revision;
    const found = await transact((store, found) => isOfAnother(found) || store.put(saved, KEY));
    return isOfAnother(found) ? found : undefined;
  },
};
