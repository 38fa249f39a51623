// Package storagetest has a storage in memory for tests, and ways to make it fail.
package storagetest

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Memory behaves as Caddy's file storage does.
type Memory struct {
	mu     sync.Mutex
	values map[string]string
	locks  map[string]time.Time // when each expires
}

// A lock expires after LockLife, even if its holder is only slow.
const (
	LockLife = 10 * time.Second
	lockPoll = time.Second
)

// NewMemory returns an empty storage.
func NewMemory() *Memory { return &Memory{values: map[string]string{}, locks: map[string]time.Time{}} }

// Load implements approvals.Storage.
func (m *Memory) Load(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.values[key]; ok {
		return []byte(value), nil
	}
	return nil, fs.ErrNotExist
}

// Store implements approvals.Storage.
func (m *Memory) Store(_ context.Context, key string, value []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[key] = string(value)
	return nil
}

// Delete implements approvals.Storage.
func (m *Memory) Delete(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.values, func(k, _ string) bool { return k == key || strings.HasPrefix(k, key+"/") })
	return nil
}

// List implements approvals.Storage.
func (m *Memory) List(_ context.Context, prefix string, _ bool) (keys []string, err error) {
	for key := range m.Backup() {
		if strings.HasPrefix(key, prefix+"/") {
			keys = append(keys, key)
		}
	}
	if slices.Sort(keys); keys == nil {
		return nil, fs.ErrNotExist
	}
	return keys, nil
}

// Lock implements approvals.Storage.
func (m *Memory) Lock(ctx context.Context, name string) error {
	for !m.tryLock(name) {
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (m *Memory) tryLock(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().Before(m.locks[name]) {
		return false
	}
	m.locks[name] = time.Now().Add(LockLife)
	return true
}

// Unlock implements approvals.Storage.
func (m *Memory) Unlock(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.locks, name)
	return nil
}

// Backup returns a copy of every value, by key.
func (m *Memory) Backup() map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values)
}

// Restore replaces all values.
func (m *Memory) Restore(backup map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values = maps.Clone(backup)
}

// Set is Store for a test's own use.
func (m *Memory) Set(key, value string) { _ = m.Store(context.Background(), key, []byte(value)) }

// Remove is Delete for a test's own use.
func (m *Memory) Remove(key string) { _ = m.Delete(context.Background(), key) }
