package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentgate/internal/app/setup"
	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/policy"
)

// Diagnose checks the App's setup, and writes one line for each check to out. It reports whether all of them passed.
func Diagnose(ctx context.Context, config Config, out io.Writer) (healthy bool, err error) {
	d := &diagnosis{Config: config, out: out}
	if err := d.applyDefaults(); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	d.checkDatabase(ctx)
	if app, info := d.checkCredentials(ctx); app != nil {
		d.checkRegistration(info)
		d.checkWebhook(ctx, app)
		d.checkInstallations(ctx, app, info)
	}
	return !d.failed, nil
}

// A diagnosis is the state of one call of Diagnose.
type diagnosis struct {
	Config
	out    io.Writer
	failed bool
}

func (d *diagnosis) printLine(status, subject, text string) {
	_, _ = fmt.Fprintf(d.out, "%-4s  %-12s %s\n", status, subject, text)
}

func (d *diagnosis) reportOK(subject, text string) { d.printLine("ok", subject, text) }

func (d *diagnosis) reportNote(subject, text string) { d.printLine("note", subject, text) }

func (d *diagnosis) reportFailure(subject, problem, fix string) {
	d.failed = true
	d.printLine("FAIL", subject, problem)
	d.printLine("", "", "To fix: "+fix)
}

func (d *diagnosis) checkDatabase(ctx context.Context) {
	if !store.IsPostgres(d.Database) && !pathExists(d.Database) && pathExists(filepath.Dir(d.Database)) {
		d.reportNote("database", d.Database+" does not exist yet; serve will create it")
		return
	}
	if err := probeWrite(ctx, d.Database); err != nil {
		const fix = "check AGENTGATE_DATABASE, that its directory or server exists, and that it has free space."
		d.reportFailure("database", err.Error(), fix)
		return
	}
	d.reportOK("database", "can be read and written")
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func probeWrite(ctx context.Context, database string) error {
	db, err := store.Open(ctx, database)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	_, err = db.AdvanceCheckpoint(ctx, "examined", time.Now(), time.Now())
	return err
}

// checkCredentials returns the App and its registration, or nil if GitHub does not accept the credentials.
func (d *diagnosis) checkCredentials(ctx context.Context) (*github.App, github.AppInfo) {
	fail := func(err error) (*github.App, github.AppInfo) {
		fix := "check the App's id and private key, this machine's clock, and that " + d.APIURL + " is the right API."
		d.reportFailure("credentials", err.Error(), fix)
		return nil, github.AppInfo{}
	}
	credentials, err := d.loadCredentials()
	if err != nil {
		return fail(err)
	}
	if credentials == nil {
		d.reportFailure("credentials", "no App is set up", "run `agentgate serve` and open the link that it prints.")
		return nil, github.AppInfo{}
	}
	host := github.NewHost(d.APIURL, d.WebURL, nil)
	app, err := github.NewApp(host, credentials.AppID, []byte(credentials.PrivateKey))
	if err != nil {
		return fail(err)
	}
	info, err := app.FetchInfo(ctx)
	if err != nil {
		return fail(err)
	}
	d.reportOK("credentials", "authenticated as "+display.Sanitize(info.Slug))
	if credentials.ClientID == "" {
		d.reportNote(
			"sign-in",
			"off, so the dashboard shows nothing; set AGENTGATE_CLIENT_ID and AGENTGATE_CLIENT_SECRET",
		)
	}
	return app, info
}

func (d *diagnosis) checkRegistration(info github.AppInfo) {
	const where = "in the App's settings on GitHub, under Permissions & events."
	if missing := formatMissingPermissions(info.Permissions); missing != "" {
		d.reportFailure("permissions", "the App lacks "+missing, "add them "+where)
	} else {
		d.reportOK("permissions", "as app.yml asks")
	}
	// GitHub sends the events of checks to any App that may write them.
	missing := slices.DeleteFunc(setup.LoadManifest().Events, func(event string) bool {
		return slices.Contains(info.Events, event) || strings.HasPrefix(event, "check_")
	})
	if len(missing) > 0 {
		d.reportFailure("events", "the App is not subscribed to "+strings.Join(missing, ", "), "subscribe "+where)
	} else {
		d.reportOK("events", "as app.yml asks")
	}
}

// formatMissingPermissions lists the permissions in app.yml that were not granted, or returns "".
func formatMissingPermissions(granted map[string]string) string {
	var missing []string
	required := setup.LoadManifest().Permissions
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if granted[name] != "write" && granted[name] != required[name] {
			missing = append(missing, name+": "+required[name])
		}
	}
	return strings.Join(missing, ", ")
}

func (d *diagnosis) checkWebhook(ctx context.Context, app *github.App) {
	expected := cmp.Or(d.PublicURL, "http://"+d.Addr) + "/webhook"
	actual, err := app.FetchWebhookURL(ctx)
	if err != nil {
		d.reportFailure(
			"webhook",
			err.Error(),
			"turn the webhook on in the App's settings, with the address "+expected+".",
		)
		return
	}
	if actual != expected {
		problem := "GitHub sends events to " + display.Sanitize(actual) + ", not to " + expected
		d.reportFailure("webhook", problem, "correct AGENTGATE_PUBLIC_URL, or the address in the App's settings.")
		return
	}
	deliveries, _ := app.ListDeliveries(ctx, time.Time{}, 1) // not every server lists them
	if len(deliveries) == 0 {
		d.reportOK("webhook", "goes to "+expected+"; nothing has been delivered yet")
		return
	}
	switch status := deliveries[0].StatusCode; {
	case status == http.StatusUnauthorized:
		const fix = "give the App and AGENTGATE_WEBHOOK_SECRET the same secret."
		d.reportFailure("webhook", "the last delivery's signature was rejected", fix)
	case status/100 != 2:
		fix := "check that serve is running and that GitHub can reach " + expected + "."
		d.reportFailure("webhook", fmt.Sprint("the last delivery failed, with status ", status), fix)
	default:
		d.reportOK("webhook", "goes to "+expected+", and the last delivery arrived")
	}
}

func (d *diagnosis) checkInstallations(ctx context.Context, app *github.App, info github.AppInfo) {
	installations, err := app.ListInstallations(ctx)
	if err != nil {
		d.reportFailure("installation", err.Error(), "try again.")
		return
	}
	if len(installations) == 0 {
		d.reportFailure("installation", "the App is installed nowhere", "install it at "+info.InstallURL()+".")
	}
	for _, installation := range installations {
		account := display.Sanitize(installation.Account.Login)
		if !installation.SuspendedAt.IsZero() {
			d.reportFailure(
				"installation",
				account+" has suspended the App",
				"unsuspend it in that account's settings.",
			)
			continue
		}
		missing := formatMissingPermissions(installation.Permissions)
		if missing != "" && installation.Account.Type == "Organization" {
			const fix = "have an owner accept the App's new permissions."
			d.reportFailure("installation", account+" has not granted "+missing, fix)
		} else {
			d.reportOK("installation", "on "+account)
		}
		d.checkPolicy(ctx, app, installation)
	}
}

func (d *diagnosis) checkPolicy(ctx context.Context, app *github.App, installation github.InstallationInfo) {
	repo := app.GetInstallation(installation.ID).NewRepo(installation.Account.Login, policy.OrgRepository)
	repoName := display.Sanitize(installation.Account.Login) + "/" + policy.OrgRepository
	fileName := repoName + "/" + policy.OrgPath

	text, err := repo.FetchFile(ctx, policy.OrgPath)
	if github.IsNotFound(err) {
		if _, err := repo.FetchInfo(ctx); err != nil && installation.Selection == "selected" {
			const fix = "create that repository if necessary, and add it to the installation."
			d.reportFailure("policy", "the App cannot see "+repoName+", so a policy there would not apply", fix)
			return
		}
		d.reportNote("policy", repoName+" has no "+policy.OrgPath+", so the defaults apply")
		return
	}
	if err == nil {
		_, err = builtin.Engine().ParsePolicy(&model.File{Text: text}, true)
	}
	if err != nil {
		d.reportFailure(
			"policy",
			fileName+": "+err.Error(),
			"correct the file. Until then, its last valid version applies.",
		)
		return
	}
	d.reportOK("policy", fileName+" is valid")
}
