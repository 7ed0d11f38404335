package collectors

import (
	"bytes"
	"io"
	"os"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func reading(data []byte) func(string) (io.ReadCloser, error) {
	return func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// mustStore demands that whatever was read, or not, is a fact that can be saved and read back.
func mustStore(t *testing.T, surface schemas.Surface) {
	t.Helper()
	stored, err := schemas.Marshal(surface)
	if err == nil {
		err = schemas.Unmarshal("facts", stored, new(schemas.Surface))
	}
	if err != nil && len(stored) < 100_000 || surface.State != schemas.Read && surface.Reason == "" {
		t.Errorf("%v: %+v", err, surface)
	}
}

func FuzzDeclaration(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","result":{"tools":[{"name":"a","inputSchema":{}}],"serverInfo":{"_meta":{"sha256":"a"}}}}`,
		`[{"name":"a","arguments":[{"name":"b","type":"string","optional":true}]},"b"]`,
		`{"manifest_version":"0.3","tools":["a"],"_meta":{"com.microsoft.windows":{"static_responses":{"tools/list":{"tools":[{"name":"a"}]}}}}}`,
		`{"server":{"name":"a","packages":[{"fileSha256":"a"}],"resources":"dynamic","capabilities":{"tools":{"a":{"description":"d"}}}}}`,
		`{"name":"a","_meta":{"io.modelcontextprotocol.registry/publisher-provided":{"io.github.stacklok":{"i:1.2.3":{"tools":["a"]}}}}}`,
		"PK\x03\x04", "\xff\xfe{\x00}\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		server := new(Collector).Server(t.Context(), Server{Entry: Entry{Open: reading(data)}, Live: "live", Declared: "declared"}).Server
		mustStore(t, server.Declared)
		mustStore(t, server.Live)
	})
}

func FuzzLock(f *testing.F) {
	seed, err := os.ReadFile("../cmd/mcppol/testdata/format1/mcppol.lock.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte(`{"version":1,"servers":{"notes":{"tools":[null],"launch":{}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) { mustStore(t, ReadLock("lock", reading(data)).Approved("notes")) })
}
