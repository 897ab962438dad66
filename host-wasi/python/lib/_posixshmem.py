"""Lets multiprocessing load."""

from _multiprocessing import sem_unlink

shm_open = shm_unlink = sem_unlink
