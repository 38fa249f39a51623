package scfhash_test

import (
	"fmt"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func ExamplePublisher() {
	fmt.Println(scfhash.Publisher("acme") + ".widgets.example")
	// Output: qivthlmhyfekbiqklot42xv4vj.widgets.example
}

func ExampleLabel() {
	label, ok := scfhash.Label("qivthlmhyfekbiqklot42xv4vj.Widgets.Example:8443", "widgets.example")
	fmt.Println(label, ok, scfhash.IsPublisher(label))

	_, ok = scfhash.Label("a.b.widgets.example", "widgets.example")
	fmt.Println(ok)
	// Output:
	// qivthlmhyfekbiqklot42xv4vj true true
	// false
}
