// Checks checkpoints and proof files with golang.org/x/mod/sumdb alone.
//
// Usage: sumdb_check VERIFIER-KEY FILE...
// Prints "ok" or "refused: CAUSE" for each file.
package main

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// tlog.ParseTree takes only the Go project's origin, so that line is checked here and swapped.
func openCheckpoint(text string, key note.Verifier) (tlog.Tree, error) {
	opened, err := note.Open([]byte(text), note.VerifierList(key))
	if err != nil {
		return tlog.Tree{}, err
	}
	origin, rest, _ := strings.Cut(opened.Text, "\n")
	if origin != key.Name() {
		return tlog.Tree{}, errors.New("wrong origin")
	}
	return tlog.ParseTree([]byte("go.sum database tree\n" + rest))
}

// The two kinds of proof have one shape: a title, a base64 line, a number, hashes, a checkpoint.
type proof struct {
	blob   []byte
	number int64
	path   []tlog.Hash
	tree   tlog.Tree
}

func parseProof(text string, key note.Verifier) (p proof, err error) {
	head, checkpoint, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(head, "\n")
	if p.blob, err = base64.StdEncoding.DecodeString(strings.Fields(lines[1])[1]); err != nil {
		return p, err
	}
	if p.number, err = strconv.ParseInt(strings.Fields(lines[2])[1], 10, 64); err != nil {
		return p, err
	}
	for _, line := range lines[3:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return p, err
		}
		p.path = append(p.path, hash)
	}
	p.tree, err = openCheckpoint(checkpoint, key)
	return p, err
}

// The tree's entry for a record whose payload is disclosed, as docs/format.md defines it.
func entryOf(extra []byte) []byte {
	versionAndSession, header, saltAndPayload := extra[:9], extra[9:93], extra[94:]
	commitment := sha256.Sum256(append([]byte{2}, saltAndPayload...))
	inner := sha256.Sum256(append(append([]byte{3}, header...), commitment[:]...))
	return append(append([]byte{}, versionAndSession...), inner[:]...)
}

func check(text string, key note.Verifier) error {
	inclusion := strings.HasPrefix(text, "c2sp.org/tlog-proof@v1\n")
	if !inclusion && !strings.HasPrefix(text, "tracewax-consistency@v1\n") {
		_, err := openCheckpoint(text, key)
		return err
	}
	p, err := parseProof(text, key)
	if err != nil {
		return err
	}
	if inclusion {
		return tlog.CheckRecord(p.path, p.tree.N, p.tree.Hash, p.number, tlog.RecordHash(entryOf(p.blob)))
	}
	older, err := openCheckpoint(string(p.blob), key)
	if err != nil {
		return err
	}
	return tlog.CheckTree(p.path, p.tree.N, p.tree.Hash, p.number, older.Hash)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	key, err := note.NewVerifier(os.Args[1])
	must(err)
	for _, path := range os.Args[2:] {
		text, err := os.ReadFile(path)
		must(err)
		if err := check(string(text), key); err != nil {
			fmt.Println("refused:", err)
		} else {
			fmt.Println("ok")
		}
	}
}
