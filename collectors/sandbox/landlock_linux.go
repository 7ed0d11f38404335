package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// restrict has Landlock allow only what the mounts show. It also forbids further mounts, and reading or tracing any process outside.
// Behind mounts it is a second line of defence, and without namespaces it is the first.
func restrict(p plan) error {
	rules := []landlock.Rule{landlock.RODirs("/proc")}
	var covered []string
	if p.HasNamespaces {
		rules = append(rules, landlock.PathAccess(ll.AccessFSReadDir, "/"))
	} else {
		for _, m := range p.Mounts {
			if m.Kind == hidden {
				covered = append(covered, m.Path)
			}
		}
	}
	for _, m := range p.Mounts {
		if m.Kind != hidden && m.Kind != link {
			rules = append(rules, rulesFor(m.Kind, m.Path, covered)...)
		}
	}
	// checkKernel has made sure of the least that best effort may come to.
	config := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}
	return config.BestEffort().Restrict(rules...)
}

// rulesFor allows a path, less some paths inside it. Landlock cannot take anything back, so a folder that holds one is allowed entry by entry.
func rulesFor(access kind, path string, covered []string) []landlock.Rule {
	covered = slices.DeleteFunc(slices.Clone(covered), func(inner string) bool { return inner == path || !within(inner, path) })
	if len(covered) == 0 {
		return []landlock.Rule{ruleFor(access, path).IgnoreIfMissing()}
	}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSReadDir, path)}
	entries, _ := os.ReadDir(path) // What cannot be listed stays forbidden.
	for _, entry := range entries {
		// A rule for a link would allow what that leads to.
		if inner := filepath.Join(path, entry.Name()); entry.Type() != os.ModeSymlink && !slices.Contains(covered, inner) {
			rules = append(rules, rulesFor(access, inner, covered)...)
		}
	}
	return rules
}

func ruleFor(access kind, path string) landlock.FSRule {
	switch {
	case access == device:
		return landlock.RWFiles(path).WithIoctlDev()
	case access == readable && isFolder(path):
		return landlock.RODirs(path)
	case access == readable:
		return landlock.ROFiles(path)
	case isFolder(path):
		return landlock.RWDirs(path).WithRefer().WithResolveUnix()
	}
	return landlock.RWFiles(path).WithResolveUnix()
}

// forbiddenSockets returns the families that nothing else keeps the program from. Most kernels' Landlock lets it connect to
// any socket in view, such as the session's bus, which would start a program outside. Only its scopes cover abstract ones, such as X11's.
func forbiddenSockets(p plan) []uint32 {
	switch {
	case !p.HasNamespaces && p.Offline:
		return []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_VSOCK}
	case !p.HasNamespaces, !p.Offline && !canEnforce(landlock.Config{Scoped: landlock.V6.Scoped}):
		return []uint32{unix.AF_UNIX}
	}
	return nil
}

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// forbidSockets keeps this thread, and what it starts, from making sockets of some families. A connected pair can still be made.
func forbidSockets(families []uint32) error {
	if len(families) == 0 {
		return nil
	}
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return errors.New("it has no filter for " + runtime.GOARCH)
	}
	// These are the offsets in a seccomp_data, the first number of the x32 calls, and the bits of a socket's type.
	const number, arch, first, second, x32, typeBits = 0, 4, 16, 24, 0x40000000, 0xf
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	refuseIf := func(test bpf.JumpTest, value uint32) []bpf.Instruction {
		return []bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}}
	}
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	program := slices.Concat(
		[]bpf.Instruction{load(arch)}, refuseIf(bpf.JumpNotEqual, architecture),
		// io_uring makes sockets without this call.
		[]bpf.Instruction{load(number)}, refuseIf(bpf.JumpGreaterOrEqual, x32), refuseIf(bpf.JumpEqual, unix.SYS_IO_URING_SETUP),
		// One of a pair of datagram sockets can be pointed elsewhere.
		[]bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKETPAIR, SkipFalse: 5}, load(second), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: typeBits}},
		refuseIf(bpf.JumpNotEqual, unix.SOCK_STREAM), []bpf.Instruction{allow},
		[]bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKET, SkipTrue: 1}, allow, load(first)},
	)
	for _, family := range families {
		program = append(program, refuseIf(bpf.JumpEqual, family)...)
	}
	raw, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return err
	}
	var filter []unix.SockFilter
	for _, instruction := range raw {
		filter = append(filter, unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K})
	}
	// Landlock has already set no_new_privs, which this needs.
	described := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}                                                          //nolint:gosec // It has some twenty instructions.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(described))); errno != 0 { //nolint:gosec // The kernel takes a pointer.
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}
