// The visitor's session, in IndexedDB.

const [STORE, KEY] = ["sessions", "last"];

export interface Saved {
  snapshot: Uint8Array;
  history: string[];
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

async function transact(
  mode: IDBTransactionMode,
  action: (store: IDBObjectStore) => { result: unknown },
): Promise<unknown> {
  const transaction = (await (database ??= open())).transaction(STORE, mode);
  const request = action(transaction.objectStore(STORE));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error ?? new Error("storage is not available"));
  });
}

export const storage = {
  load: () => transact("readonly", (store) => store.get(KEY)) as Promise<Saved | undefined>,
  save: (saved: Saved) => transact("readwrite", (store) => store.put(saved, KEY)),
  clear: () => transact("readwrite", (store) => store.delete(KEY)),
};
