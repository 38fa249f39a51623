package widget

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeJSON fills the struct that target points to. It ignores unknown fields,
// and refuses text that another reader could take differently.
func decodeJSON(data []byte, target any) error {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return fmt.Errorf("%s: this is not UTF-8; save the file as UTF-8", position(text, len(text)))
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty; it should hold a JSON object")
	}
	var value json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &value)); ok {
		return fmt.Errorf("%s: %w; write plain JSON in UTF-8, with double quotes and no comments or trailing commas",
			position(text, int(syntax.Offset)-1), syntax)
	}
	return decodeValue(value, reflect.ValueOf(target).Elem(), "")
}

// decodeValue walks objects and lists itself, so that an error can name its field.
func decodeValue(value json.RawMessage, target reflect.Value, field string) error {
	switch {
	case string(value) == "null" && field != "":
		return nil
	case target.Kind() == reflect.Struct:
		return decodeObject(value, target, field)
	case target.Type() == reflect.TypeFor[json.RawMessage]():
		target.SetBytes(value)
	case target.Kind() == reflect.Slice:
		return decodeList(value, target, field)
	case json.Unmarshal(value, target.Addr().Interface()) != nil:
		if target.Kind() == reflect.String {
			return errWrongType(field, "text in double quotes")
		}
		return errWrongType(field, "a whole number, with no quotes or decimal point")
	}
	return nil
}

// decodeObject differs from encoding/json, which matches keys in any case and lets
// the last of two win. A reviewer could then see other permissions than the server.
func decodeObject(value json.RawMessage, target reflect.Value, field string) error {
	decoder := json.NewDecoder(bytes.NewReader(value))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errWrongType(field, "an object in { }")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		var member json.RawMessage
		if err := decoder.Decode(&member); err != nil {
			return err
		}
		key, _ := token.(string)
		name, into := fieldInAnyCase(target, key)
		if name == "" {
			continue
		}
		inner := strings.TrimPrefix(field+"."+name, ".")
		switch {
		case key != name:
			return fmt.Errorf("%s: it is spelled %+q; write it as %q", inner, key, name)
		case seen[name]:
			return fmt.Errorf("%s: it is given twice; keep one", inner)
		}
		seen[name] = true
		if err := decodeValue(member, into, inner); err != nil {
			return err
		}
	}
	return nil
}

func fieldInAnyCase(object reflect.Value, key string) (name string, value reflect.Value) {
	for field, value := range object.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(name, key) {
			return name, value
		}
	}
	return "", reflect.Value{}
}

func decodeList(value json.RawMessage, target reflect.Value, field string) error {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return errWrongType(field, "a list in [ ]")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decodeValue(item, target.Index(i), fmt.Sprintf("%s[%d]", field, i)); err != nil {
			return err
		}
	}
	return nil
}

func errWrongType(field, want string) error {
	if field == "" {
		return fmt.Errorf("the file holds the wrong kind of value; write %s", want)
	}
	return fmt.Errorf("%s: it is the wrong kind of value; write %s", field, want)
}

// position counts as an editor does: from 1, and in characters.
func position(text []byte, offset int) string {
	before := text[:max(offset, 0)]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(line)+1)
}

// encodeJSON writes a file for people to read and keep in version control.
func encodeJSON(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	return append(data, '\n'), err
}

// Text returns a file's text without its byte order mark, in UTF-8 if it had one.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither transformer fails
	return text
}
