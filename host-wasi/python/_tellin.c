// The calls of the machine that no module of CPython makes, and what else the modules in lib/ need from C.
#include "Python.h"

#include "scrypt.h"

#include <signal.h>
#include <tellin.h>
#include <unistd.h>

static PyObject *raise_error(int error) {
    errno = error;
    return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *begin_child(PyObject *module, PyObject *unused) {
    pid_t child = tellin_begin_child();
    return child < 0 ? raise_error(errno) : PyLong_FromLong(child);
}

static PyObject *abandon_child(PyObject *module, PyObject *unused) {
    tellin_abandon_child();
    Py_RETURN_NONE;
}

static PyObject *exec_child(PyObject *module, PyObject *arguments) {
    const char *path, *args, *env;
    Py_ssize_t args_len, env_len;
    if (!PyArg_ParseTuple(arguments, "yy#y#", &path, &args, &args_len, &env, &env_len)) return NULL;
    int error = __tellin_exec(path, strlen(path), args, args_len, env, env_len);
    return error ? raise_error(error) : Py_NewRef(Py_None);
}

static PyObject *environment(PyObject *module, PyObject *unused) {
    extern char **environ;
    PyObject *pairs = PyList_New(0);
    for (char **pair = environ; pairs && pair && *pair; pair++) {
        PyObject *bytes = PyBytes_FromString(*pair);
        if (!bytes || PyList_Append(pairs, bytes) < 0) Py_CLEAR(pairs);
        Py_XDECREF(bytes);
    }
    return pairs;
}

static PyObject *reset_signal(PyObject *module, PyObject *arguments) {
    int number;
    if (!PyArg_ParseTuple(arguments, "i", &number)) return NULL;
    return signal(number, SIG_DFL) == SIG_ERR ? raise_error(errno) : Py_NewRef(Py_None);
}

static PyObject *terminal_mode(PyObject *module, PyObject *arguments) {
    int fd, setting = TELLIN_KEEP, previous;
    if (!PyArg_ParseTuple(arguments, "i|i", &fd, &setting)) return NULL;
    int error = __tellin_terminal_mode(fd, setting, &previous);
    return error ? raise_error(error) : PyLong_FromLong(previous);
}

static PyObject *limit(PyObject *module, PyObject *arguments) {
    int resource;
    struct tellin_limit setting, previous;
    if (!PyArg_ParseTuple(arguments, "i|(LL)", &resource, &setting.soft, &setting.hard)) return NULL;
    int error = __tellin_limit(resource, PyTuple_GET_SIZE(arguments) > 1 ? &setting : NULL, &previous);
    return error ? raise_error(error) : Py_BuildValue("LL", previous.soft, previous.hard);
}

static PyObject *mix_for_scrypt(PyObject *module, PyObject *arguments) {
    const char *block;
    Py_ssize_t size, count;
    if (!PyArg_ParseTuple(arguments, "y#n", &block, &size, &count)) return NULL;
    if (size == 0 || size % 128 || count < 1) return raise_error(EINVAL);
    uint32_t *table = PyMem_RawCalloc((size_t)count + 2, size);
    if (!table) return PyErr_NoMemory();
    memcpy(table, block, size);
    PyObject *mixed = PyBytes_FromStringAndSize((char *)mix_with_table(table, size / 4, count), size);
    PyMem_RawFree(table);
    return mixed;
}

static PyMethodDef functions[] = {
    {"begin_child", begin_child, METH_NOARGS, "Make a process, on which calls act until it is started or abandoned."},
    {"abandon_child", abandon_child, METH_NOARGS, "Take back the process that begin_child made."},
    {"exec_child", exec_child, METH_VARARGS, "Start a program in it. Each argument and variable ends with a NUL."},
    {"environment", environment, METH_NOARGS, "The variables as putenv has left them."},
    {"reset_signal", reset_signal, METH_VARARGS, "Give a signal its default action, unknown to the signal module."},
    {"terminal_mode", terminal_mode, METH_VARARGS, "Return a terminal's mode, and set another if it is given."},
    {"limit", limit, METH_VARARGS, "Return a resource's soft and hard limits, and set others if they are given."},
    {"mix_for_scrypt", mix_for_scrypt, METH_VARARGS, "ROMix of a block, with a count that is a power of two."},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_tellin", .m_methods = functions};

PyMODINIT_FUNC PyInit__tellin(void) { return PyModuleDef_Init(&definition); }
