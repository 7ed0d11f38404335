package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
)

var certificateVariables = []string{
	"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
}

// addNamedByVariables shows the certificates and interpreters that a runner needs to fetch and start a package.
// A path must hold what its variable says, or else an entry could open ~/.ssh by calling it SSL_CERT_DIR.
func (l *layout) addNamedByVariables(program proc.Spec) {
	for name, value := range program.Env {
		namesCertificates := slices.ContainsFunc(certificateVariables, func(known string) bool { return sameVariable(name, known) })
		namesPythons := name == "UV_PYTHON_INSTALL_DIR"
		for _, path := range filepath.SplitList(value) {
			path = inFolder(program.Dir, path)
			if namesCertificates && holdsOnlyCertificates(path) || namesPythons && holdsPythons(path) {
				l.show(path)
			}
		}
	}
}

// holdsOnlyCertificates reports whether a path is a file of certificates, or a folder of such files.
func holdsOnlyCertificates(path string) bool {
	entries, err := os.ReadDir(path)
	if err != nil {
		return isCertificateFile(path)
	}
	for _, entry := range entries {
		// A link shows nothing by itself.
		if entry.Type() != os.ModeSymlink && !isCertificateFile(filepath.Join(path, entry.Name())) {
			return false
		}
	}
	return true
}

// maxCertificateFile is many times the size of a system's whole bundle.
const maxCertificateFile = 16 << 20

func isCertificateFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCertificateFile {
		return false
	}
	text, err := os.ReadFile(path) //nolint:gosec // The launch names the file.
	return err == nil && bytes.Contains(text, []byte("CERTIFICATE-----")) && !bytes.Contains(text, []byte("PRIVATE KEY-----"))
}

// holdsPythons reports whether uv has installed Python in a folder.
func holdsPythons(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		implementation, _, _ := strings.Cut(entry.Name(), "-")
		return slices.Contains([]string{"cpython", "pypy", "graalpy"}, implementation)
	})
}
