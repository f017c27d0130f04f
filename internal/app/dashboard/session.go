package dashboard

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
)

// The session's cookie is the key that decrypts its GitHub token, and the store has only a digest of that key.
// So a copy of the database gives access to nothing.

const (
	sessionCookie = "agentgate"
	// sessionTTL is as long as GitHub's user tokens last.
	sessionTTL = 8 * time.Hour
)

func (d *dashboard) startSession(ctx context.Context, w http.ResponseWriter, token string) error {
	login, err := d.App.NewViewer(token).FetchLogin(ctx)
	if err != nil {
		return err
	}
	key := rand.Text()
	encrypted := newTokenCipher(key).Seal(nil, nil, []byte(token), nil) //nolint:gosec // the cipher generates the nonce
	session := store.Session{
		ID:        computeSessionID(key),
		Login:     login,
		Token:     base64.RawStdEncoding.EncodeToString(encrypted),
		ExpiresAt: time.Now().Add(sessionTTL),
	}
	if err := d.Store.AddSession(ctx, session); err != nil {
		return err
	}
	d.setCookie(w, sessionCookie, key, sessionTTL)
	return nil
}

// loadSession returns the request's session, with its token decrypted.
func (d *dashboard) loadSession(r *http.Request) (store.Session, error) {
	key := d.readCookie(r, sessionCookie)
	session, err := d.Store.LoadSession(r.Context(), computeSessionID(key))
	if err != nil {
		return store.Session{}, err
	}
	encrypted, err := base64.RawStdEncoding.DecodeString(session.Token)
	if err != nil {
		return store.Session{}, err
	}
	token, err := newTokenCipher(key).Open(nil, nil, encrypted, nil)
	session.Token = string(token)
	return session, err
}

func computeSessionID(key string) string { return model.Digest("session", key) }

func newTokenCipher(key string) cipher.AEAD {
	secret := sha256.Sum256([]byte("token " + key))
	block, _ := aes.NewCipher(secret[:])           // fails only for a wrong key size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for a cipher other than AES
	return aead
}

func (d *dashboard) getCookieName(name string) string {
	if d.Insecure {
		return name
	}
	return "__Host-" + name
}

func (d *dashboard) setCookie(w http.ResponseWriter, name, value string, ttl time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure wherever it can be
		Name:     d.getCookieName(name),
		Value:    value,
		Path:     "/",
		MaxAge:   int(ttl.Seconds()),
		Secure:   !d.Insecure,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}

func (d *dashboard) deleteCookie(w http.ResponseWriter, name string) {
	d.setCookie(w, name, "", -time.Second)
}

func (d *dashboard) readCookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(d.getCookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}
