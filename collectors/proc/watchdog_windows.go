package proc

func killAfterDeath(int) (callOff func()) { return func() {} }

// RemoveAfterDeath does nothing on Windows, which has no shell that is cheap enough to leave waiting.
func RemoveAfterDeath(string) (callOff func()) { return func() {} }
