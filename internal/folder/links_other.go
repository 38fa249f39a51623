//go:build !linux

package folder

// hasNoLinks cannot tell on this system.
func hasNoLinks(string) bool { return false }
