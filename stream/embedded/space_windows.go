package embedded

import "golang.org/x/sys/windows"

// diskSpace returns the bytes that this user may still write to a folder's disk, and its size.
func diskSpace(dir string) (free, size uint64, err error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, &size, nil)
	}
	return free, size, err
}
