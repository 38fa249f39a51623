package storetest

import (
	"errors"
	"syscall"
)

func unprivileged(string) (*syscall.SysProcAttr, error) {
	return nil, errors.New("the tests' PostgreSQL server does not run on Windows")
}
