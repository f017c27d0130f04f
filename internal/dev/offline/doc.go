// Package offline runs other people's programs where they can reach no network.
package offline
