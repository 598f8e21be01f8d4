/* The certificate that a new connection gets. The library can have only one, for good, so each session is given ours.
 */
#include "api/server.h"

#include <gnutls/gnutls.h>
#include <string.h>

/* Counted by g_rc_box: a connection keeps the one that it began with. */
struct LzCredentials {
    gnutls_certificate_credentials_t library;
};

static LzCredentials *current;

static void clear(void *credentials) {
    gnutls_certificate_free_credentials(((LzCredentials *) credentials)->library);
}

void lz_tls_release(LzCredentials *credentials) {
    g_rc_box_release_full(credentials, clear);
}

static gnutls_datum_t datum_of(const char *text) {
    return (gnutls_datum_t){(unsigned char *) text, (unsigned) strlen(text)};
}

bool lz_tls_set_certificate(const LzCertificate *certificate, GError **error) {
    gnutls_datum_t chain = datum_of(certificate->chain), key = datum_of(certificate->key);
    gnutls_certificate_credentials_t library = NULL;
    int result = gnutls_certificate_allocate_credentials(&library);
    if (result < 0)
        return lz_fail(error, 0, "%s", gnutls_strerror(result));
    result = gnutls_certificate_set_x509_key_mem(library, &chain, &key, GNUTLS_X509_FMT_PEM);
    if (result < 0) {
        gnutls_certificate_free_credentials(library);
        return lz_fail(error, 0, "%s", gnutls_strerror(result));
    }
    g_clear_pointer(&current, lz_tls_release);
    current = g_rc_box_new(LzCredentials);
    current->library = library;
    return true;
}

LzCredentials *lz_tls_begin(struct MHD_Connection *connection) {
    gnutls_session_t session = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, current->library);
    return g_rc_box_acquire(current);
}
