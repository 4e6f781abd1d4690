"""The chains that earlier releases stored go on as they would have."""

import shutil

from harness import SOURCE, ProgramTest


class Stored(ProgramTest):
    def test_each_release_is_resumed(self):
        releases = [path for path in (SOURCE / "tests" / "stored").iterdir() if path.is_dir()]
        self.assertTrue(releases)
        for release in releases:
            with self.subTest(release=release.name):
                self.work = self.new_directory()
                shutil.copytree(release, self.work, dirs_exist_ok=True)
                self.run_program("hmc_tm", "-f", "input")
                self.compare_with(release / "expected")
