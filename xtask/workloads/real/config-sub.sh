# GNU's config.sub, which every configure script runs.
for cpu in amd64 i686 aarch64 armv7l riscv64 powerpc64le mipsel s390x sparc64 wasm32; do
  for system in linux linux-gnu linux-musl freebsd13 netbsd darwin21 solaris2 none-elf mingw32 haiku; do
    (set -- "$cpu-$system"; . /usr/share/misc/config.sub)
  done
done
