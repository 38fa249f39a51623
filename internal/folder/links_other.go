//go:build !linux

package folder

import (
	"errors"
	"os"
)

// This system has none of the short cuts that Linux has.

func openLinkless(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func hasNoLinks(string) bool { return false }

func keepsItsName(string) bool { return false }
