package gate

import (
	"os"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Merge joins the JSON reports in some files.
func Merge(paths []string) (*engine.Report, error) {
	reports := make([]*engine.Report, len(paths))
	for i, path := range paths {
		text, err := readDocument(path)
		if err == nil {
			reports[i], err = engine.ReadReport(path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return engine.Merge(reports...)
}

// readDocument returns the text of saved facts or of a report.
func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return schemas.ReadTextUpTo(path, file, schemas.MaxFileBytes)
}
