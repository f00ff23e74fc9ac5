// Package accept tests the public API, as a user sees it, against math/big, R and NIST.
package accept
