package cleanexit

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// joinJobObject puts this process, and so its future children, in a job object. Windows kills all of them when the
// job's only handle closes, which happens when this process ends.
var joinJobObject = sync.OnceValue(func() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
})

// StartChild starts cmd so that it is killed when this process ends. Call cleanup after cmd has ended.
func StartChild(cmd *exec.Cmd) (cleanup func(), err error) {
	if err := joinJobObject(); err != nil {
		return nil, fmt.Errorf("making a job object: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	return func() {}, cmd.Start()
}

// Remove does nothing on Windows, so a process that is killed leaves the directory behind.
func Remove(string) (cancel func(), err error) { return func() {}, nil }
