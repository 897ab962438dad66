// Python's `main`, for a program that starts from an image of an interpreter that is already half set up.
//
// The build calls `prepare`, which sets up CPython's core and imports what every run imports, and stores the memory as
// the program's data. CPython takes a core that exists for one that is to be configured anew, so each run does the rest
// as usual, with its own arguments, variables, paths and streams.
#include "Python.h"
#include "marshal.h"
#include "pycore_codecs.h"
#include "pycore_pylifecycle.h"
#include "pycore_runtime.h"

#include "reseed.h"

#include <stdbool.h>

extern char **environ, __global_base, __heap_base;
void _start(void);

// The options and variables that change nothing in the image. A run with any other starts without it.
static const char HARMLESS_OPTIONS[] = "bBEIiPqsux";
static const char *const HARMLESS_VARIABLES[] = {
    "PYTHONDONTWRITEBYTECODE=", "PYTHONFAULTHANDLER=", "PYTHONHASHSEED=", "PYTHONIOENCODING=",
    "PYTHONNOUSERSITE=",        "PYTHONPATH=",         "PYTHONSAFEPATH=", "PYTHONSTARTUP=",
    "PYTHONUNBUFFERED=",        "PYTHONUSERBASE=",     "PYTHONWARNINGS=", "PYTHON_COLORS=",
};

// The program's static variables as they were before `prepare`. The copy is null without an image.
static struct {
    char *place;
    char *copy;
    size_t size;
} pristine;

static void check(PyStatus status) {
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

static void *checked(void *result) {
    if (!result) Py_FatalError("the image of the interpreter cannot be used");
    return result;
}

__attribute__((export_name("image.statics_start"))) char *statics_start(void) { return &__global_base; }

__attribute__((export_name("image.statics_end"))) char *statics_end(void) { return &__heap_base; }

__attribute__((export_name("image.allocate"))) void *allocate(size_t size) { return checked(malloc(size)); }

static void init_core(void) {
    PyPreConfig preconfig;
    PyPreConfig_InitIsolatedConfig(&preconfig);
    preconfig.utf8_mode = 1;
    check(Py_PreInitialize(&preconfig));
    begin_noting_objects();

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.use_hash_seed = 1;
    config._init_main = 0;
    check(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
}

// That ends with an import of `encodings`, which only the script can serve.
static void init_codec_registry(void) {
    Py_DECREF(checked(PyImport_AddModuleRef("encodings")));
    check(_PyCodec_InitRegistry(PyInterpreterState_Get()));
    PyDict_DelItemString(PyImport_GetModuleDict(), "encodings");
}

// `marshalled` holds the code of preload.py, and the globals that it is given. Returns whether that ran to its end.
__attribute__((export_name("image.prepare"))) bool prepare(char *marshalled, size_t size) {
    init_core();
    init_codec_registry();
    PyObject *given = checked(PyMarshal_ReadObjectFromString(marshalled, size));
    free(marshalled);
    PyObject *code = PyTuple_GET_ITEM(given, 0), *globals = PyTuple_GET_ITEM(given, 1);
    if (!PyEval_EvalCode(code, globals, globals)) {
        PyErr_Print();
        return false;
    }
    Py_DECREF(given);
    PyGC_Collect();
    end_noting_objects();
    return true;
}

__attribute__((export_name("image.keep_pristine"))) void keep_pristine(char *place, char *copy, size_t size) {
    pristine.place = place;
    pristine.copy = copy;
    pristine.size = size;
}

static bool has_prefix(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static bool are_options_harmless(char **args) {
    for (; *args && has_prefix(*args, "-"); args++) {
        const char *letters = *args + 1, *other = letters + strspn(letters, HARMLESS_OPTIONS);
        // What follows standard input, a command or a module is theirs.
        if (!*letters || *other == 'c' || *other == 'm') return true;
        if (*other && *other != 'W') return false;
        bool takes_next = *other == 'W' && !other[1];
        if (takes_next && args[1]) args++;
    }
    return true;
}

static bool is_variable_harmless(const char *pair) {
    for (size_t index = 0; index < Py_ARRAY_LENGTH(HARMLESS_VARIABLES); index++) {
        if (has_prefix(pair, HARMLESS_VARIABLES[index])) return true;
    }
    return !has_prefix(pair, "PYTHON");
}

static bool suits_image(int argc, char **argv) {
    for (char **pair = environ; *pair; pair++) {
        if (!is_variable_harmless(*pair)) return false;
    }
    return argc > 0 && are_options_harmless(argv + 1);
}

// Chooses the locale and UTF-8 mode, which CPython does only while it has no core.
static void preinitialize_again(int argc, char **argv) {
    PyPreConfig preconfig;
    PyPreConfig_InitPythonConfig(&preconfig);
    _PyRuntime.preinitialized = _PyRuntime.core_initialized = 0;
    check(Py_PreInitializeFromBytesArgs(&preconfig, argc, argv));
    _PyRuntime.core_initialized = 1;
}

// Reading the settings makes no object. It would complain of a wrong option, so it is given none.
static void choose_hash_secret(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.use_environment = _PyRuntime.preconfig.use_environment;
    check(PyConfig_Read(&config));
    check(_Py_HashRandomization_Init(&config));
    PyConfig_Clear(&config);
}

// `os.environ` is a view of this dictionary.
static void fill_posix_environ(void) {
    PyObject *posix = checked(PyDict_GetItemString(PyImport_GetModuleDict(), "posix"));
    PyObject *variables = checked(PyDict_GetItemString(PyModule_GetDict(posix), "environ"));
    for (char **pair = environ; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals) continue;
        PyObject *name = checked(PyBytes_FromStringAndSize(*pair, equals - *pair));
        PyObject *value = checked(PyBytes_FromString(equals + 1));
        checked(PyDict_SetDefault(variables, name, value));
        Py_DECREF(name);
        Py_DECREF(value);
    }
}

int main(int argc, char **argv) {
    if (pristine.copy && !suits_image(argc, argv)) {
        // The allocator's own state is among them, so this also forgets all that was allocated.
        memcpy(pristine.place, pristine.copy, pristine.size);
        _start();
        return 0;
    }
    if (pristine.copy) {
        preinitialize_again(argc, argv);
        choose_hash_secret();
        rehash_objects();
        fill_posix_environ();
    }
    return Py_BytesMain(argc, argv);
}
