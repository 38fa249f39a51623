package scfhash_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func ExampleShim() {
	fmt.Println(scfhash.Shim("my-app", []byte("s1"), "https://app.example"))
	fmt.Println(scfhash.Shim("my-app", []byte("s1"), "http://localhost:3000"))
	fmt.Println(scfhash.Shim("my-app", []byte("z1"), "https://app.example"))
	// Output:
	// 6175ms37r3etgas014tfhi5x6l4wjpjw4s3nwa2iosdbby8igo
	// 57r1lw3ect2ioqairbz9b24q8vxivk6owod3igu7iwtfnh0xhh
	// 05exdajioikerxmbu3uuooqjhs3w0h85qj7va3d3ld9cgfvwys
}

func ExampleMCP() {
	fmt.Println(scfhash.MCP("https://example.com/mcp"))
	// Output: c3d80a4ed901ee05b21755a88273b4a4
}

func TestNearMissesAreNoSandboxLabels(t *testing.T) {
	hash, hex := strings.Repeat("a", 50), strings.Repeat("a", 32)
	for _, label := range []string{
		"", hash, hash + "-h", hash + "-h1a", hash + "-h1-h1", hash + "-1", hash[1:] + "-h1", hash + "a-h1",
		"a-" + hash[2:] + "-h1", hash + "-h" + strings.Repeat("1", 12), hex[1:], hex + "a", "ag" + hex[2:],
	} {
		if scfhash.IsShim(label) || scfhash.IsMCP(label) {
			t.Errorf("%q was accepted", label)
		}
	}
}

func FuzzEachLabelHasOneShape(f *testing.F) {
	for _, id := range []string{"acme", "acme.example", "Acme Widgets, Inc.", strings.Repeat("a", 50) + "-h1"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shapes := func(label string) [3]bool {
			return [3]bool{scfhash.IsPublisher(label), scfhash.IsShim(label), scfhash.IsMCP(label)}
		}
		for i, label := range []string{scfhash.Publisher(text), scfhash.Shim("p", []byte(text), text) + "-h184756", scfhash.MCP(text)} {
			var want [3]bool
			if want[i] = true; shapes(label) != want {
				t.Errorf("%q has the shapes %v", label, shapes(label))
			}
			if parsed, _ := scfhash.Label(label+".w.test", "w.test"); parsed != label {
				t.Errorf("%q is no label", label)
			}
		}
		if strings.Count(fmt.Sprint(shapes(text)), "true") > 1 {
			t.Errorf("%q has the shapes %v", text, shapes(text))
		}
	})
}
