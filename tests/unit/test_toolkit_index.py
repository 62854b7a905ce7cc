from prao.toolkit import index


def test_each_built_in_tool_is_where_the_index_says_and_has_a_name_of_its_own():
    names = [name for listed in index._TOOLS_BY_MODULE.values() for name in listed]
    assert len(names) == len(set(names))
    assert [index.find_tool(name).spec.name for name in names] == names
