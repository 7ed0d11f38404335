package item

import "fmt"

// A value that is decoded, paired and proved takes some hundred bytes however short its text, and an object over a kilobyte.
// Real definitions have a value in about 30 bytes, and the largest real server has some 45,000.
const (
	freeValues    = 200_000
	freeObjects   = 25_000
	bytesPerValue = 16
	maxValues     = 1_000_000
)

// budget bounds the JSON values that are decoded for one server, over all its sides.
type budget struct {
	values, objects, bytes int
	counted                map[*definition]bool
}

// admit counts a definition once. After a refusal it refuses every new one.
func (b *budget) admit(d *definition) error {
	if b.counted[d] {
		return nil
	}
	if b.excess() == nil {
		values, objects := countValues(d.text())
		b.values += values
		b.objects += objects
		b.bytes += len(d.text())
	}
	if err := b.excess(); err != nil {
		return err
	}
	if b.counted == nil {
		b.counted = map[*definition]bool{}
	}
	b.counted[d] = true
	return nil
}

func (b *budget) excess() error {
	const tooMany = "the definitions that rules must look into have more than the limit of %d JSON %s"
	earned := b.bytes / bytesPerValue
	if limit := min(maxValues, freeValues+earned); b.values > limit {
		return fmt.Errorf(tooMany, limit, "values")
	}
	if limit := freeObjects + earned; b.objects > limit {
		return fmt.Errorf(tooMany, limit, "objects")
	}
	return nil
}

// countValues takes a canonical text, which has no white space. The objects are among the values.
func countValues(text string) (values, objects int) {
	values = 1
	for i := 0; i < len(text)-1; i++ {
		switch text[i] {
		case '"':
			i += stringEnd(text[i:]) - 1
		case ',':
			values++
		case '{', '[':
			if text[i] == '{' {
				objects++
			}
			if !isAtEnd(text[i+1:]) {
				values++
			}
		}
	}
	return values, objects
}
