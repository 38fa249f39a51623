package compare

import (
	"iter"
	"slices"
	"strings"
)

const (
	// mostListed holds for the addresses on new hosts, and again for the others.
	mostListed = 100

	longestAddress = 300

	quotes  = "\"'`"
	closers = quotes + "<>)"

	// Past this many, addresses are not remembered, and so may be taken for new.
	mostRemembered = 200_000
)

// Addresses are the web addresses that are written in the new version, and nowhere in the old one.
// They are a help, and no proof: code can put an address together.
type Addresses struct {
	New      []Address `json:"new_addresses"` // those on new hosts first
	Unlisted int       `json:"unlisted_addresses,omitempty"`
}

// Address is a web address, and the first file that has it.
type Address struct {
	Address string `json:"address"`
	Path    string `json:"path"`
	NewHost bool   `json:"new_host"` // no address in the old version has its host
}

func newAddresses(before, after Version, changes []Change) (Addresses, error) {
	seen, oldHosts := map[string]bool{}, map[string]bool{}
	remember := func(set map[string]bool, text string) {
		if !set[text] && len(set) < mostRemembered {
			set[strings.Clone(text)] = true // the file is not kept for its sake
		}
	}
	for _, file := range before.Files {
		if file.Secret || before.Read == nil || len(changes) == 0 {
			continue
		}
		text, err := before.Read(file.Path)
		if err != nil {
			return Addresses{}, err
		}
		for address := range addressesIn(text) {
			remember(seen, address)
			remember(oldHosts, hostOf(address))
		}
	}

	var found Addresses
	lists := map[bool][]Address{}
	for _, change := range changes {
		if change.new == nil || change.new.Secret {
			continue
		}
		text, err := after.Read(change.Path)
		if err != nil {
			return Addresses{}, err
		}
		for address := range addressesIn(text) {
			if seen[address] {
				continue
			}
			remember(seen, address)
			if isNew := !oldHosts[hostOf(address)]; len(lists[isNew]) < mostListed {
				lists[isNew] = append(lists[isNew], Address{shortened(address), change.Path, isNew})
			} else {
				found.Unlisted++
			}
		}
	}
	found.New = append([]Address{}, slices.Concat(lists[true], lists[false])...)
	return found, nil
}

// addressesIn yields the http and WebSocket addresses in text, and those that begin with // where a value begins.
func addressesIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		text := strings.ReplaceAll(text, `\/`, "/") // as JSON may have it
		for {
			before, rest, found := strings.Cut(text, "//")
			if !found {
				return
			}
			scheme, size := schemeAtEnd(before), 0
			start := len(before) - len(scheme)
			switch opener := before[max(start-1, 0):start]; {
			case scheme == "" && !strings.Contains(hostOf(text[len(before):]), "."):
				// This is no address, so what follows must not be skipped as its path.
			case strings.ContainsAny(opener, quotes):
				size = addressLength(rest, opener) // a user's name may have the other signs
			case scheme != "" || opener == "(" || opener == "=":
				size = addressLength(rest, closers)
			}
			address := text[start : len(before)+len("//")+size]
			if size > 0 && (scheme != "" || strings.Contains(hostOf(address), ".")) && !yield(address) {
				return
			}
			text = rest[size:]
		}
	}
}

// addressLength stops before the next address too, which might otherwise hide in a known one.
func addressLength(text, hostClosers string) int {
	ends := hostClosers
	for i := range len(text) {
		if text[i] == '/' {
			ends = closers
		}
		if text[i] <= ' ' || text[i] == '\\' || strings.IndexByte(ends, text[i]) >= 0 {
			return i
		}
		if strings.HasPrefix(text[i:], "://") {
			if scheme := schemeAtEnd(text[:i+1]); scheme != "" {
				return i + 1 - len(scheme)
			}
		}
	}
	return len(text)
}

func schemeAtEnd(text string) string {
	for _, scheme := range []string{"https:", "http:", "wss:", "ws:"} {
		if at := len(text) - len(scheme); at >= 0 && strings.EqualFold(text[at:], scheme) {
			return scheme
		}
	}
	return ""
}

// hostOf leaves in a user and a port, so that neither can pass for a known host.
func hostOf(address string) string {
	_, host, _ := strings.Cut(address, "//")
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	return strings.ToLower(host)
}

func shortened(address string) string {
	if len(address) > longestAddress {
		return strings.ToValidUTF8(address[:longestAddress], "") + "…"
	}
	return strings.Clone(address)
}
