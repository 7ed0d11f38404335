package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// mountAttributes are read-only wherever they can be, because Landlock does not stop a change of mode or times.
// A device can be written to all the same.
var mountAttributes = map[kind]uint64{
	writable: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV,
	readable: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY,
	hidden:   unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY,
	device:   unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY,
}

// enterRoot replaces the root folder with one that holds only the plan's mounts.
func enterRoot(p plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount: %w", err)
	}
	for i, m := range p.Mounts {
		if m.Path != p.Disposable || m.Kind != readable {
			continue
		}
		// Where the kernel will not lay one folder over another, the folder stays read-only.
		if merged, err := overlay(m.Path, p.Stage); err == nil {
			p.Mounts[i].Kind, p.Mounts[i].Source = writable, merged
		}
	}
	// The sources are taken first and attached last, when no link can lead back to the old root.
	trees := make([]*os.File, len(p.Mounts))
	for i, m := range p.Mounts {
		tree, err := detachedSource(m)
		if errors.Is(err, unix.EACCES) {
			return fmt.Errorf("cannot show %s: %w; inside it even root cannot enter another user's folders, so run mcppol as their owner", m.Path, err)
		}
		if err != nil {
			return fmt.Errorf("cannot show %s: %w", m.Path, err)
		}
		trees[i] = tree
	}
	if err := pivotToEmpty(p.Stage); err != nil {
		return fmt.Errorf("cannot make a root folder: %w", err)
	}
	emptyFolders := []string{"/"}
	for i, m := range p.Mounts {
		if err := attach(m, trees[i]); err != nil {
			return fmt.Errorf("cannot mount %s: %w", m.Path, err)
		}
		if m.Kind == hidden {
			emptyFolders = append(emptyFolders, m.Path)
		}
	}
	// The working directory must exist even if it is not shown.
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return err
	}
	for _, folder := range p.Empty {
		_ = os.MkdirAll(folder, 0o700) // The server says so if it misses one.
	}
	for _, folder := range emptyFolders {
		if err := unix.MountSetattr(unix.AT_FDCWD, folder, 0, &unix.MountAttr{Attr_set: mountAttributes[hidden]}); err != nil {
			return fmt.Errorf("cannot make %s read-only: %w", folder, err)
		}
	}
	return nil
}

// overlay returns a folder that shows another, and keeps every change in memory.
func overlay(folder, stage string) (string, error) {
	layers := filepath.Join(stage, "overlay")
	lower, err := os.Open(folder) //nolint:gosec // It is the project.
	if err != nil {
		return "", err
	}
	defer lower.Close()
	if err := errors.Join(os.MkdirAll(layers, 0o700), mountEmpty(layers), os.Chdir(layers)); err != nil {
		return "", err
	}
	if err := errors.Join(os.Mkdir("upper", 0o700), os.Mkdir("work", 0o700), os.Mkdir("merged", 0o700)); err != nil {
		return "", err
	}
	// The options have no way to quote a comma in a path.
	options := fmt.Sprintf("lowerdir=/proc/self/fd/%d,upperdir=upper,workdir=work,userxattr", lower.Fd())
	return filepath.Join(layers, "merged"), unix.Mount("overlay", "merged", "overlay", 0, options)
}

// detachedSource returns a copy of what a mount shows, or nil for a link or a hidden folder.
func detachedSource(m mount) (*os.File, error) {
	source := m.Path
	switch {
	case m.Kind == link, m.Kind == hidden && isFolder(m.Path):
		return nil, nil
	case m.Kind == hidden:
		// On a mount without devices, this cannot be opened.
		source = os.DevNull
	case m.Source != "":
		source = m.Source
	}
	// The plan's paths have no links, so one that has appeared since is an attack.
	fd, err := unix.Openat2(unix.AT_FDCWD, source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(fd, "", wholeTree|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = unix.MountSetattr(tree, "", wholeTree, &unix.MountAttr{Attr_set: mountAttributes[m.Kind]})
	return os.NewFile(uintptr(tree), source), err
}

// pivotToEmpty moves into a root that holds only /proc, and lets go of the old one.
func pivotToEmpty(stage string) error {
	if err := mountEmpty(stage); err != nil {
		return err
	}
	if err := os.Chdir(stage); err != nil {
		return err
	}
	if err := os.Mkdir("proc", 0o700); err != nil {
		return err
	}
	// The kernel grants a new /proc only while the old one is in view.
	if err := unix.Mount("proc", "proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return os.Chdir("/")
}

func mountEmpty(folder string) error {
	return unix.Mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755")
}

func attach(m mount, tree *os.File) error {
	if err := os.MkdirAll(filepath.Dir(m.Path), 0o700); err != nil {
		return err
	}
	if m.Kind == link {
		return os.Symlink(m.Source, m.Path)
	}
	if tree == nil {
		return mountEmpty(m.Path)
	}
	defer tree.Close()
	if err := makeMountPoint(m.Path, tree); err != nil {
		return err
	}
	return unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func makeMountPoint(path string, tree *os.File) error {
	if exists(path) {
		return nil
	}
	info, err := tree.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.Mkdir(path, 0o700)
	}
	return os.WriteFile(path, nil, 0o600)
}
