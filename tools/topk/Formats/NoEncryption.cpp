// Debian's static libarchive refers to the Nettle library for encrypted zip
// entries. Nettle is under the LGPL, so linking it in would change the terms of
// the command and the wheel. These definitions satisfy the linker instead.
// libarchive calls them only after it is given a passphrase, and it never is.

#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): Nettle chooses the names.
extern "C" {
void nettle_aes128_encrypt() { std::abort(); }
void nettle_aes128_set_encrypt_key() { std::abort(); }
void nettle_aes192_encrypt() { std::abort(); }
void nettle_aes192_set_encrypt_key() { std::abort(); }
void nettle_aes256_encrypt() { std::abort(); }
void nettle_aes256_set_encrypt_key() { std::abort(); }
void nettle_hmac_sha1_digest() { std::abort(); }
void nettle_hmac_sha1_set_key() { std::abort(); }
void nettle_hmac_sha1_update() { std::abort(); }
void nettle_pbkdf2_hmac_sha1() { std::abort(); }
}
// NOLINTEND(readability-identifier-naming)
