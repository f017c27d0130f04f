package dashboard

import (
	"strconv"

	"agentgate/internal/app/store"
)

const (
	pageSize    = 50
	apiPageSize = 100
	maxAPIPage  = 1000
	maxPage     = 100_000
)

// parsePage reads which page of a list the request selects.
func (p *queryParser) parsePage(size int) store.Page {
	return store.Page{Offset: (p.parseNumber("page", 1, maxPage) - 1) * size, Limit: size}
}

func (p *queryParser) parseAPIPageSize() int { return p.parseNumber("limit", apiPageSize, maxAPIPage) }

// pager is the pagination of a list.
type pager struct {
	First, Last, Total int
	MoreThan           bool // the list is longer than Total
	Previous, Next     string
}

func (q query) newPager(page store.Page, total int) pager {
	return q.newKeyedPager("page", page, total)
}

// newKeyedPager returns a pager whose links set the parameter key.
func (q query) newKeyedPager(key string, page store.Page, total int) pager {
	number := page.Offset/page.Limit + 1
	p := pager{First: min(page.Offset+1, total), Last: min(page.Offset+page.Limit, total), Total: total}
	if number > 1 {
		p.Previous = q.With(key, strconv.Itoa(number-1))
	}
	if p.Last < total {
		p.Next = q.With(key, strconv.Itoa(number+1))
	}
	return p
}

// getCountLimit is how far the rows of the ledger are counted. Counting a million of them would delay the page.
func getCountLimit(page store.Page) int { return page.Offset + 10_000 }

// newLedgerPager is pager for a count that may have stopped past countLimit.
func (q query) newLedgerPager(page store.Page, count int) pager {
	p := q.newPager(page, min(count, getCountLimit(page)))
	p.MoreThan = count > getCountLimit(page)
	return p
}

func slicePage[T any](items []T, page store.Page) []T {
	return items[min(page.Offset, len(items)):min(page.Offset+page.Limit, len(items))]
}

// listAndCount reads a page of a list, and the list's length. It counts only if the page does not show the length.
func listAndCount[T any](page store.Page, list func() ([]T, error), count func() (int, error)) ([]T, int, error) {
	items, err := list()
	if err != nil {
		return nil, 0, err
	}
	isLastPage := len(items) < page.Limit && (len(items) > 0 || page.Offset == 0)
	if isLastPage {
		return items, page.Offset + len(items), nil
	}
	total, err := count()
	return items, total, err
}
