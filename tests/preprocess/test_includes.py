from guardfix.cpp.text import Include
from guardfix.files.tree import Tree
from guardfix.model.settings import Settings
from guardfix.preprocess.includes import Includes, Outside
from tests.support import between, write


def test_of_a_copy_of_boost_only_the_macro_machinery_is_not_read(tmp_path):
    names = ("boost/preprocessor/cat.hpp", "boost/config.hpp")
    write(tmp_path, {f"third/{name}": "" for name in names})
    includes = Includes(Tree(Settings(tmp_path, (tmp_path,), between("11.8", "13.0"))))
    found = [includes.resolve("a.cpp", Include(name=name, quoted=False), ()) for name in names]
    assert found == [Outside.MISSING, "third/boost/config.hpp"]
