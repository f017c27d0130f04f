package model

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var urlVariablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+(?::-([^}]*))?\}`) })

// ParseHost returns the host of a server's URL as policy spells it, or "" if there is none. A variable stands for its
// default, as in ${HOST:-mcp.example.com}.
//
// It follows the WHATWG URL standard, as JavaScript does. That accepts URLs which net/url rejects, and a forbidden
// host must not pass because of its spelling.
func ParseHost(address string) string {
	address = urlVariablePattern().ReplaceAllString(address, "$1")
	address = strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/").Replace(address)
	_, rest, _ := strings.Cut(address, ":")
	authority := strings.TrimLeft(rest, "/")
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	host := strings.TrimSpace(authority[strings.LastIndex(authority, "@")+1:])
	if decoded, err := url.PathUnescape(host); err == nil {
		host = decoded
	}
	return NormalizeHost((&url.URL{Host: host}).Hostname())
}

// NormalizeHost returns a host in lower case, with no port and no trailing dot.
func NormalizeHost(host string) string {
	if name, port, _ := strings.Cut(host, ":"); strings.Trim(port, "0123456789") == "" {
		host = name
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
