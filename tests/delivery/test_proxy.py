"""The manual's nginx block, with TLS and sign-in, for someone who is in many groups."""

import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import oidc_provider_mock as provider
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import chromium, free_port, wait_for_port
from tests.lists.shop import ROLES, customers, with_ids, with_outcomes
from tests.pages.actions import download, sign_in, type_in, upload
from tests.pages.test_sign_in import serving_guarded, user

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def configure(folder, port, dashboard_port):
    [block] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.S)
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl": str(folder),
        "8501": str(dashboard_port),
    }.items():
        block = block.replace(theirs, ours)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = " ".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths} {block} }}"
    )
    key = "-x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout offers.key -out offers.pem"
    subprocess.run(["openssl", "req", *key.split()], cwd=folder, check=True, capture_output=True)
    return [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]


def test_sign_in_upload_and_download_work_behind_the_manuals_proxy(tmp_path):
    assert NGINX, "Install nginx."
    shadowprice.train(with_outcomes(customers(2_000)), **ROLES, out=tmp_path / "runs" / "a")
    with_ids(customers(60_000)).to_csv(tmp_path / "people.csv", index=False)  # Over 1 MB.
    ann = user("ann@example.com", groups=[str(uuid.uuid4()) for _ in range(35)])
    port, dashboard_port = free_port(), free_port()
    public = f"https://127.0.0.1:{port}"
    with (
        provider.run_server_in_thread(user_claims=[ann]) as oidc,
        serving_guarded(tmp_path, oidc.server_port, dashboard_port, public),
        subprocess.Popen(configure(tmp_path, port, dashboard_port)) as nginx,
        chromium() as browser,
    ):
        try:
            wait_for_port(port, nginx)
            page = browser.new_page(ignore_https_errors=True)
            page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
            sign_in(page, f"{public}/workspace", ann.sub)
            expect(page.get_by_role("heading", name="Workspace")).to_be_visible(timeout=60_000)
            page.goto(public)
            page.get_by_test_id("headline").wait_for()
            upload(page, tmp_path / "people.csv")
            type_in(page, page.get_by_test_id("budget-input"), 500)
            assert (download(page)["treatment"] == "voucher").sum() == 500
            assert page.url.startswith(f"{public}/?plan=")
        finally:
            nginx.kill()
