// Lets each run have a secret of its own for the hashes of strings, as in any Python, although its first objects come
// from an image. The image lists every object that holds such a hash or is laid out by one.
#include "pycore_dict.h"
#include "pycore_hashtable.h"
#include "pycore_setobject.h"

#include <stdbool.h>

#define MOST_NOTED 20000
// That of dictobject.c, whose probing `reindex` must follow.
#define PERTURB_SHIFT 5

static PyObject *noted[MOST_NOTED];
static size_t noted_count;

static bool depends_on_secret(PyObject *object) {
    return PyUnicode_Check(object) || PyBytes_Check(object) || PyDict_Check(object) || PyAnySet_CheckExact(object) ||
           PyType_Check(object);
}

static int note_object(PyObject *object, PyRefTracerEvent event, void *unused) {
    if (!depends_on_secret(object)) return 0;
    if (event == PyRefTracer_CREATE) {
        if (noted_count == MOST_NOTED) Py_FatalError("the image has too many objects");
        noted[noted_count++] = object;
        return 0;
    }
    // Most objects die young.
    for (size_t index = noted_count; index-- > 0;) {
        if (noted[index] == object) {
            noted[index] = noted[--noted_count];
            break;
        }
    }
    return 0;
}

static void begin_noting_objects(void) { PyRefTracer_SetTracer(note_object, NULL); }

static void end_noting_objects(void) { PyRefTracer_SetTracer(NULL, NULL); }

static void rehash_string(PyObject *string) {
    // Interned strings and the keys of dictionaries are expected to have their hash.
    if (_PyASCIIObject_CAST(string)->hash == -1) return;
    _PyASCIIObject_CAST(string)->hash = -1;
    PyUnicode_Type.tp_hash(string);
}

static void forget_hash_of_bytes(PyBytesObject *bytes) {
    _Py_COMP_DIAG_PUSH
    _Py_COMP_DIAG_IGNORE_DEPR_DECLS
    if (bytes->ob_shash != -1) bytes->ob_shash = -1;
    _Py_COMP_DIAG_POP
}

static int rehash_static_string(_Py_hashtable_t *table, const void *string, const void *value, void *unused) {
    rehash_string((PyObject *)string);
    return 0;
}

static void rebuild_table(_Py_hashtable_t *table) {
    _Py_slist_item_t *all = NULL, *item;
    for (size_t index = 0; index < table->nbuckets; index++) {
        while ((item = table->buckets[index].head)) {
            table->buckets[index].head = item->next;
            item->next = all;
            all = item;
        }
    }
    while ((item = all)) {
        all = item->next;
        _Py_hashtable_entry_t *entry = (_Py_hashtable_entry_t *)item;
        entry->key_hash = table->hash_func(entry->key);
        _Py_slist_t *bucket = &table->buckets[entry->key_hash & (table->nbuckets - 1)];
        item->next = bucket->head;
        bucket->head = item;
    }
}

// -1 for an entry that was deleted.
static Py_hash_t rehash_entry(PyDictKeysObject *keys, Py_ssize_t position) {
    if (DK_IS_UNICODE(keys)) {
        PyObject *key = DK_UNICODE_ENTRIES(keys)[position].me_key;
        return key ? _PyASCIIObject_CAST(key)->hash : -1;
    }
    PyDictKeyEntry *entry = &DK_ENTRIES(keys)[position];
    return entry->me_key ? entry->me_hash = PyObject_Hash(entry->me_key) : -1;
}

// The entries keep their places, which specialised bytecode remembers.
static void reindex(PyDictKeysObject *keys) {
    if (!keys || keys->dk_nentries == 0) return;
    size_t mask = DK_SIZE(keys) - 1;
    // The image has no dictionary so large that an index takes more than two bytes.
    bool is_wide = keys->dk_log2_index_bytes > keys->dk_log2_size;
    int8_t *narrow = (int8_t *)keys->dk_indices;
    int16_t *wide = (int16_t *)keys->dk_indices;
    memset(keys->dk_indices, DKIX_EMPTY, (size_t)1 << keys->dk_log2_index_bytes);
    for (Py_ssize_t position = 0; position < keys->dk_nentries; position++) {
        Py_hash_t hash = rehash_entry(keys, position);
        if (hash == -1) continue;
        size_t slot = hash & mask, perturb = hash;
        while ((is_wide ? wide[slot] : narrow[slot]) != DKIX_EMPTY) {
            perturb >>= PERTURB_SHIFT;
            slot = mask & (slot * 5 + perturb + 1);
        }
        if (is_wide) wide[slot] = position;
        else narrow[slot] = position;
    }
}

static PyDictKeysObject *keys_of(PyObject *object) {
    if (PyDict_Check(object)) return ((PyDictObject *)object)->ma_keys;
    bool is_class = PyType_Check(object) && PyType_HasFeature((PyTypeObject *)object, Py_TPFLAGS_HEAPTYPE);
    return is_class ? ((PyHeapTypeObject *)object)->ht_cached_keys : NULL;
}

static void refill_set(PyObject *set) {
    PyObject *members = PySequence_List(set);
    PySet_Type.tp_clear(set);
    // `_PySet_Update` would refuse a frozenset.
    PyTypeObject *type = Py_TYPE(set);
    Py_SET_TYPE(set, &PySet_Type);
    if (!members || _PySet_Update(set, members) < 0) Py_FatalError("a set of the image cannot be refilled");
    Py_SET_TYPE(set, type);
    Py_DECREF(members);
}

// Call once the secret has changed, and before any object is touched.
static void rehash_objects(void) {
    _Py_hashtable_t *static_strings = _PyRuntime.cached_objects.interned_strings;
    _Py_hashtable_foreach(static_strings, rehash_static_string, NULL);
    rebuild_table(static_strings);
    rebuild_table(_PyRuntime.imports.extensions.hashtable);
    for (size_t byte = 0; byte < 256; byte++) forget_hash_of_bytes(&_Py_SINGLETON(bytes_characters)[byte].ob);

    // Each pass needs what those before it have mended: a key of any kind may hash strings, or look up a method.
    PyObject **end = noted + noted_count;
    for (PyObject **object = noted; object < end; object++) {
        if (PyUnicode_Check(*object)) rehash_string(*object);
        else if (PyBytes_Check(*object)) forget_hash_of_bytes((PyBytesObject *)*object);
        else if (PyFrozenSet_CheckExact(*object)) ((PySetObject *)*object)->hash = -1;
    }
    for (PyObject **object = noted; object < end; object++) {
        PyDictKeysObject *keys = keys_of(*object);
        if (keys && DK_IS_UNICODE(keys)) reindex(keys);
    }
    for (PyObject **object = noted; object < end; object++) {
        PyDictKeysObject *keys = keys_of(*object);
        if (keys && !DK_IS_UNICODE(keys)) reindex(keys);
        else if (PyAnySet_CheckExact(*object)) refill_set(*object);
    }
}
