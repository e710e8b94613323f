//go:build !windows && (!unix || openbsd || netbsd || solaris)

package embedded

import "errors"

func diskSpace(string) (free, size uint64, err error) { return 0, 0, errors.ErrUnsupported }
