package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// killAfterDeath puts a suspended program in a job, and lets it run. Windows ends all that is in the job once that is closed, even by mcppol's death.
func killAfterDeath(pid int) (callOff func()) {
	// The id cannot have been reused, since its os.Process holds a handle.
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid)) //nolint:gosec // It fits.
	if err != nil {
		return func() {}
	}
	defer windows.CloseHandle(process) //nolint:errcheck // It is open.
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))) //nolint:gosec // So the call takes it.
	}
	if err == nil {
		err = windows.AssignProcessToJobObject(job, process)
	}
	if err == nil {
		_, _, _ = resumeProcess.Call(uintptr(process))
	} else {
		_ = windows.TerminateProcess(process, uint32(windows.ERROR_NOT_ALL_ASSIGNED))
	}
	return func() { _ = windows.CloseHandle(job) }
}

// RemoveAfterDeath does nothing on Windows, which has no shell that is cheap enough to leave waiting.
func RemoveAfterDeath(string) (callOff func()) { return func() {} }
