package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Credentials authenticates the service as the App.
type Credentials struct {
	AppID         int64  `json:"appId"`
	PrivateKey    string `json:"privateKey"`
	WebhookSecret string `json:"webhookSecret"`
	ClientID      string `json:"clientId"`
	ClientSecret  string `json:"clientSecret"`
}

// LoadCredentials reads the credentials file. It returns nil if path does not exist.
func LoadCredentials(path string) (*Credentials, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the operator's own setting
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // a missing file is not an error
	}
	if err != nil {
		return nil, err
	}
	c := new(Credentials)
	if json.Unmarshal(data, c) != nil || c.AppID == 0 {
		return nil, fmt.Errorf("%s does not hold an App's credentials", path)
	}
	return c, nil
}

// A pendingFile is a temporary credentials file with mode 0600. It is created before the credentials are fetched,
// because GitHub returns them only once.
type pendingFile struct {
	file *os.File
	path string // the destination of save
}

func newPendingFile(path string) (pendingFile, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".agentgate-app-*")
	return pendingFile{file: file, path: path}, err
}

func (p pendingFile) save(c *Credentials) error {
	if err := json.NewEncoder(p.file).Encode(c); err != nil { //nolint:gosec // storing the secrets is the point
		return err
	}
	if err := p.file.Sync(); err != nil {
		return err
	}
	if err := p.file.Close(); err != nil {
		return err
	}
	return os.Rename(p.file.Name(), p.path)
}

// discard does nothing after save.
func (p pendingFile) discard() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}
