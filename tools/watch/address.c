#include "address.h"

#include <gst/gst.h>

static gboolean refuse(GError **error, const char *reason) {
  g_set_error_literal(error, GST_URI_ERROR, GST_URI_ERROR_BAD_URI, reason);
  return FALSE;
}

static gboolean is_host(const char *text, gsize length) {
  g_autofree char *host = g_strndup(text, length);
  return g_regex_match_simple("^(\\[[^]]+\\]|[^][:@\\s]*)(:\\d{0,5})?$", host, 0, 0);
}

/* People paste passwords as they are, so a % that starts no escape stands for itself. */
static char *unescape(const char *start, const char *end) {
  char *text = g_uri_unescape_segment(start, end, NULL);
  return text ? text : g_strndup(start, end - start);
}

/* Where the host starts, in what follows "://". NULL if there are two readings: a wrong guess would take
 * part of a password for the host, print it, and look it up. */
static const char *find_host(const char *rest) {
  gsize authority = strcspn(rest, "/?#");
  const char *at = strrchr(rest, '@');
  if (!at) return rest;
  if (at < rest + authority) return at + 1;
  if (at == strchr(rest, '@') && !is_host(rest, authority)) return at + 1;
  return strcspn(rest, ":@") < authority ? NULL : rest;
}

/* Cameras take passwords in the query, and some in the path, as /user=admin&password=x. */
static char *new_label(const char *host) {
  gsize length = strcspn(host, "?#=&;");
  if (host[length] && !strchr("?#", host[length]))
    while (length && host[length] != '/') length--;
  while (length && host[length - 1] == '/') length--;
  return length ? g_utf8_make_valid(host, (gssize)length) : g_strdup("camera");
}

static gboolean parse_uri(Address *address, const char *scheme, const char *rest, GError **error) {
  const char *host = find_host(rest);
  if (!host)
    return refuse(error,
                  "It is not clear where the URI's password ends. In a password or a query, write @ as %40, "
                  "/ as %2F, ? as %3F and # as %23");
  if (!is_host(host, strcspn(host, "/?#")))
    return refuse(error,
                  "The URI's host or port is not valid. Write it as rtsp://USER:PASSWORD@HOST:PORT/PATH");
  if (!gst_uri_protocol_is_supported(GST_URI_SRC, scheme))
    return refuse(error, "No GStreamer plugin here reads this kind of URI. Check what comes before its ://");
  if (host != rest) {
    const char *at = host - 1, *colon = memchr(rest, ':', at - rest);
    address->user = unescape(rest, colon ? colon : at);
    address->password = colon ? unescape(colon + 1, at) : NULL;
  }
  /* With no space left in it, hide_passwords() can tell where it ends. */
  g_autofree char *escaped = g_uri_escape_string(host, "%:/?#[]@!$&'()*+,;=", FALSE);
  address->uri = g_strconcat(scheme, "://", escaped, NULL);
  address->label = new_label(host);
  return TRUE;
}

gboolean address_parse(Address *address, const char *text, const char *folder, GError **error) {
  const char *scheme = g_uri_peek_scheme(text), *after = scheme ? text + strlen(scheme) : "";
  if (!*text) return refuse(error, "It is empty. Give a URI or a file");
  if (g_strcmp0(scheme, "file") == 0 && g_str_has_prefix(after, ":/")) {
    address->path = g_filename_from_uri(text, NULL, NULL);
    if (!address->path) return refuse(error, "The file's URI is not valid. Give its path instead");
  } else if (g_str_has_prefix(after, "://")) {
    address->text = g_strdup(text);
    return parse_uri(address, scheme, after + strlen("://"), error);
  } else {
    address->path = g_path_is_absolute(text) ? g_strdup(text) : g_build_filename(folder, text, NULL);
    /* A mistyped URI must not be printed as the name of a missing file. */
    if (strpbrk(text, ":@?=") && !g_file_test(address->path, G_FILE_TEST_EXISTS))
      return refuse(error, "It is neither a file that exists nor a URI such as rtsp://HOST/PATH");
  }
  address->label = g_filename_display_basename(address->path);
  return TRUE;
}

void address_clear(Address *address) {
  g_free(address->text);
  g_free(address->uri);
  g_free(address->path);
  g_free(address->user);
  g_free(address->password);
  g_free(address->label);
  *address = (Address){0};
}

/* It goes by place, not by value: to blank every "1" because that is the password would tell it. */
char *hide_passwords(const char *text) {
  static GRegex *secrets;
  if (g_once_init_enter(&secrets))
    g_once_init_leave(&secrets, g_regex_new("://\\K\\S+(?=@)"
                                            "|(://|\\G@|\\s/)[^\\s?=]*[?=]\\K\\S+"
                                            "|(pass(word|wd|phrase)?|pwd?|token|secret)\\\\?=\\K\\S+"
                                            "|\\bBasic \\K[\\w+/]{4,}=*",
                                            G_REGEX_CASELESS, 0, NULL));
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  char *hidden = g_regex_replace_literal(secrets, valid, -1, 0, "***", 0, NULL);
  return hidden ? hidden : g_strdup("***");
}
