package listing

import "github.com/tidwall/gjson"

// cursor walks valid JSON once, where nested calls of ForEach would scan the text again at each level.
type cursor struct {
	gjson.Result
	at int
}

// peek moves to the next token, and returns its first byte.
func (c *cursor) peek() byte {
	for c.Raw[c.at] <= ' ' || c.Raw[c.at] == ',' || c.Raw[c.at] == ':' {
		c.at++
	}
	return c.Raw[c.at]
}

// value passes over the next value, and returns it. With members, an object is entered, and members must pass over each value in it.
func (c *cursor) value(members func(key string)) (value gjson.Result) {
	isObject, start := c.peek() == '{', c.at
	if isObject && members != nil {
		for c.at++; c.peek() != '}'; {
			members(c.value(nil).Str)
		}
		value = gjson.Result{Type: gjson.JSON, Raw: c.Raw[start : c.at+1]}
	} else {
		gjson.ForEachLine(c.Raw[start:], func(first gjson.Result) bool { value = first; return false })
	}
	value.Index, c.at = c.Index+start, start+len(value.Raw)
	return value
}
