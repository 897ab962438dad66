seq $(($1 * 30)) | rev | sort | tail -n 1
