//go:build unix && !openbsd && !netbsd && !solaris

package embedded

import "golang.org/x/sys/unix"

// diskSpace returns the bytes that this user may still write to a folder's disk, and its size.
func diskSpace(dir string) (free, size uint64, err error) {
	var fs unix.Statfs_t
	err = unix.Statfs(dir, &fs)
	return uint64(fs.Bavail) * uint64(fs.Bsize), uint64(fs.Blocks) * uint64(fs.Bsize), err
}
