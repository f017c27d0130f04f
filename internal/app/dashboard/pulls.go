package dashboard

import (
	"net/http"

	"agentgate/internal/app/store"
	"agentgate/internal/xslices"
)

type pullRow struct {
	store.Pull
	Link repoLink
}

func (r *request) findPendingPulls(page store.Page) ([]pullRow, int, error) {
	pulls, total, err := r.view.ListPendingPulls(r.ctx, page)
	rows := xslices.Map(
		pulls,
		func(pull store.Pull) pullRow { return pullRow{Pull: pull, Link: r.newRepoLink(pull.Repo)} },
	)
	return rows, total, err
}

type pullList struct {
	Rows  []pullRow
	Pager pager
}

var pullsPage = newPage[pullList]("pulls")

func (r *request) showPendingPulls() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(pageSize)
	if p.err != nil {
		return p.err
	}
	rows, total, err := r.findPendingPulls(page)
	if err != nil {
		return err
	}
	list := pullList{Rows: rows, Pager: r.query.newPager(page, total)}
	pullsPage.Render(r.w, http.StatusOK, r.newFrame("Needs approval", "/"), list)
	return nil
}
