package main

import (
	"time"

	"golang.org/x/sys/windows"
)

// processCPU returns the user and system time that this process has used.
func processCPU() time.Duration {
	var created, exited, system, user windows.Filetime
	if err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &system, &user); err != nil {
		panic(err)
	}
	ticks := (int64(system.HighDateTime)+int64(user.HighDateTime))<<32 + int64(system.LowDateTime) + int64(user.LowDateTime)
	return time.Duration(ticks) * 100 * time.Nanosecond
}
