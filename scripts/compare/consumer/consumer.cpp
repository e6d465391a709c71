#include <argagg/argagg.hpp>
#include <cjson/cJSON.h>
#include <muParser.h>
#include <tinyxml2.h>
#include <yaml.h>

int main(int count, char **arguments) {
  mu::Parser formula;
  formula.SetExpr(argagg::parser{}.parse(count, arguments).pos.at(0));
  cJSON *json = cJSON_Parse("42");
  tinyxml2::XMLDocument xml;
  xml.Parse("<answer>42</answer>");
  const bool agree = formula.Eval() == json->valueint && xml.RootElement()->IntText() == json->valueint;
  cJSON_Delete(json);
  return agree && yaml_get_version_string()[0] == '0' ? 0 : 1;
}
