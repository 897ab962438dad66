;; copy [FROM [TO]]: by default its input, to its output. Its status is the errno of the call that failed.
;; As wasi-libc does, it takes the leading slash off a path.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  ;; 0: the count of arguments. 8: a result. 16: a vector. 64: the arguments. 65536: a buffer of 1 MiB.
  (memory (export "memory") 17)

  (func $check (param $errno i32)
    (if (local.get $errno) (then (call $proc_exit (local.get $errno)))))

  ;; Opens an argument, or if there is no such argument returns $otherwise.
  (func $open (param $index i32) (param $flags i32) (param $rights i64) (param $otherwise i32) (result i32)
    (local $start i32) (local $end i32)
    (if (i32.ge_u (local.get $index) (i32.load (i32.const 0))) (then (return (local.get $otherwise))))
    (local.set $start (i32.load offset=64 (i32.mul (local.get $index) (i32.const 4))))
    (local.set $start (i32.add (local.get $start) (i32.eq (i32.load8_u (local.get $start)) (i32.const 47))))
    (local.set $end (local.get $start))
    (loop $next
      (local.set $end (i32.add (local.get $end) (i32.const 1)))
      (br_if $next (i32.load8_u (local.get $end))))
    (call $check (call $path_open (i32.const 3) (i32.const 1)
      (local.get $start) (i32.sub (local.get $end) (local.get $start))
      (local.get $flags) (local.get $rights) (i64.const 0) (i32.const 0) (i32.const 8)))
    (i32.load (i32.const 8)))

  (func (export "_start") (local $from i32) (local $to i32)
    (call $check (call $args_sizes_get (i32.const 0) (i32.const 8)))
    (call $check (call $args_get (i32.const 64) (i32.const 1024)))
    (local.set $from (call $open (i32.const 1) (i32.const 0) (i64.const 2) (i32.const 0)))
    (local.set $to (call $open (i32.const 2) (i32.const 9) (i64.const 64) (i32.const 1)))
    (i32.store (i32.const 16) (i32.const 65536))
    (loop $next
      (i32.store (i32.const 20) (i32.const 1048576))
      (call $check (call $fd_read (local.get $from) (i32.const 16) (i32.const 1) (i32.const 20)))
      (if (i32.eqz (i32.load (i32.const 20))) (then (return)))
      (call $check (call $fd_write (local.get $to) (i32.const 16) (i32.const 1) (i32.const 8)))
      (br $next))))
