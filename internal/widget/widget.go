// Package widget reads, checks, signs and packs widget packages, in the format
// that AgentMux defined.
//
// A package is hostile input. Everything in it has a limit, and what a person
// reads in its manifest is what the server reads.
package widget

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// The two files at the top of a package that have a meaning of their own.
const (
	ManifestName  = "widget.json"
	SignatureName = "widget.sig"
)

// File is one file of a package, known by its SHA-256.
type File struct {
	Path   string
	Size   int64
	Digest [sha256.Size]byte
	IsKey  bool // see [IsKeyFile]

	// Pieces are the digests of its pieces, joined, if it is over [LargestWhole].
	Pieces string
}

// Package is a package that keeps every rule of the format.
type Package struct {
	Manifest Manifest
	Hash     approvals.Hash
	Files    []File            // sorted by path, without the signature
	Signer   ed25519.PublicKey // nil if unsigned

	// AllFiles is Files with the signature.
	AllFiles []File
}

// Version returns what an approval of exactly this package names.
func (p *Package) Version() approvals.Version {
	return approvals.Version{ID: p.Manifest.ID, Hash: p.Hash, Fingerprint: approvals.FingerprintOf(p.Signer)}
}

// ContentHash returns the hash that approvals and signatures name. It covers
// every file but the top-level signature, given in any order.
func ContentHash(files []File) approvals.Hash {
	sum := sha256.New()
	for _, file := range WithoutSignature(sortedByPath(files)) {
		sum.Write(fmt.Appendf(nil, "%s\x00%x\n", file.Path, file.Digest))
	}
	return approvals.Hash(fmt.Sprintf("%x", sum.Sum(nil)))
}

// Verify checks a package, given its files and the bytes of its manifest and
// signature. Either is nil when it is absent, and may be nil when it is over its
// limit. Verify does no I/O, and leaves secrets to [CheckSecrets].
func Verify(files []File, manifest, signature []byte) (*Package, error) {
	files = sortedByPath(files)
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	if !contains(files, ManifestName) {
		return nil, fmt.Errorf("there is no %s; put one, named in lower case, at the top of the package", ManifestName)
	}
	if err := checkKept(files, ManifestName, manifest, MaxManifestBytes); err != nil {
		return nil, err
	}
	if err := checkKept(files, SignatureName, signature, MaxSignatureBytes); err != nil {
		return nil, err
	}
	signed := signature != nil || contains(files, SignatureName)

	pkg := &Package{Hash: ContentHash(files), Files: WithoutSignature(files), AllFiles: files}
	var err error
	if pkg.Manifest, err = parseManifest(manifest, pkg.Files); err != nil {
		return nil, fmt.Errorf("%s: %w", ManifestName, err)
	}
	if signed {
		if pkg.Signer, err = pkg.verifySignature(signature); err != nil {
			return nil, fmt.Errorf("%s: %w", SignatureName, err)
		}
	}
	return pkg, nil
}

func checkFiles(sorted []File) error {
	var total tally
	for i, file := range sorted {
		if err := checkPath(file.Path); err != nil {
			return err
		}
		if i > 0 && sorted[i-1].Path == file.Path {
			return errDuplicate(file.Path)
		}
		if err := total.addFile(file.Path, file.Size); err != nil {
			return err
		}
	}
	return nil
}

// checkKept makes sure that the bytes about to be parsed are those that were hashed.
func checkKept(sorted []File, name string, data []byte, limit int64) error {
	file, listed := Find(sorted, name)
	if max(file.Size, int64(len(data))) > limit {
		return tooLarge("%s is over %d KiB; make it smaller", name, limit>>10)
	}
	if listed && sha256.Sum256(data) != file.Digest {
		return errChanged(name)
	}
	return nil
}

func sortedByPath(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// WithoutSignature returns a copy of files that lacks the signature.
func WithoutSignature(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool { return file.Path == SignatureName })
}

// Find returns the file that has a path, among files that are sorted by it.
func Find(sorted []File, path string) (File, bool) {
	i, ok := slices.BinarySearchFunc(sorted, path, func(file File, path string) int { return strings.Compare(file.Path, path) })
	if !ok {
		return File{}, false
	}
	return sorted[i], true
}

func contains(sorted []File, path string) bool {
	_, ok := Find(sorted, path)
	return ok
}
