package gate

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// A token is these fields, then their signature, with tildes between:
// id, hash, the user in base64url, the event that it was opened after, and when it expires.
const (
	tokenPurpose  = "widget-session-v1"
	tokenFields   = 5
	maxTokenBytes = 1024
)

type claims struct {
	id      approvals.ID
	hash    approvals.Hash
	user    string
	seq     uint64
	expires time.Time
}

func (c claims) hasExpired() bool { return !time.Now().Before(c.expires) }

// issuedBy is later than the token was issued, by a second at most.
func (c claims) issuedBy() time.Time { return c.expires.Add(time.Second - approvals.MaxSession) }

func (c claims) token(snapshot *approvals.Snapshot) string {
	fields := fmt.Sprintf("%s~%s~%s~%d~%d", c.id, c.hash, base64.RawURLEncoding.EncodeToString([]byte(c.user)), c.seq, c.expires.Unix())
	return fields + "~" + snapshot.Sign(tokenPurpose, fields)
}

// readToken parses nothing that it has not found signed.
func readToken(token string, snapshot *approvals.Snapshot) (_ claims, ok bool) {
	end := strings.LastIndexByte(token, '~')
	if end < 0 || len(token) > maxTokenBytes || !hmac.Equal([]byte(token[end+1:]), []byte(snapshot.Sign(tokenPurpose, token[:end]))) {
		return claims{}, false
	}
	fields := strings.Split(token[:end], "~")
	if len(fields) != tokenFields {
		return claims{}, false
	}
	user, userErr := base64.RawURLEncoding.DecodeString(fields[2])
	seq, seqErr := strconv.ParseUint(fields[3], 10, 64)
	expires, expiresErr := strconv.ParseInt(fields[4], 10, 64)
	return claims{approvals.ID(fields[0]), approvals.Hash(fields[1]), string(user), seq, time.Unix(expires, 0)},
		errors.Join(userErr, seqErr, expiresErr) == nil
}
